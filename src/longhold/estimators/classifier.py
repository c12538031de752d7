"""The default classifier."""

import os
from typing import Any, ClassVar

from longhold.encoders import Encoder
from longhold.estimators.classifying import CLASS_WEIGHTS, BaseClassifier
from longhold.estimators.default import DefaultEstimator
from longhold.estimators.labels import Labels
from longhold.records import record


@record
class Classifier(BaseClassifier, DefaultEstimator[Labels]):
    """Learns classes from tables or images as they arrive, in one pass and without keeping rows.

    A fixed expansion (Coop, 2013) turns each input into a wide code, and a Kalman update (Li et
    al., 2019) learns a linear map from that code.

    Parameters
    ----------
    drift : bool
        False keeps everything that was learned. True follows a changing right answer.
    size : int, optional
        The width of the code, about 4,096 by default. Wider is more accurate, and slower.
    expansion : {"auto", "tiles", "filters", "projection"}
        By default the input decides.
    encoder : str, path or Encoder, optional
        A frozen pretrained model that embeds photographs or text first: its name on the Hugging
        Face hub, or its folder.
    class_weight : dict or "balanced", optional
        How much each class matters. It acts on predictions, so it can be changed at any time.
    random_state : int
        The seed of the expansion.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = Classifier()
    >>> for label, name in enumerate(["setosa", "versicolor", "virginica"]):
    ...     model = model.partial_fit(X[y == label], [name] * 50)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    ['setosa', 'versicolor', 'virginica']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **DefaultEstimator._parameter_constraints,
        "class_weight": CLASS_WEIGHTS,
    }

    def __init__(
        self,
        *,
        drift: bool = False,
        size: int | None = None,
        expansion: str = "auto",
        encoder: str | os.PathLike[str] | Encoder | None = None,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            drift=drift, size=size, expansion=expansion, encoder=encoder, random_state=random_state
        )
        self.class_weight = class_weight

from longhold.compiling import kernel


def test_a_kernel_runs_where_it_cannot_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no source file, so no cache folder either
    assert kernel(namespace["double"])(21) == 42

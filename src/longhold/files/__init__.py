"""Reading and writing files: tables, image folders and the model file."""

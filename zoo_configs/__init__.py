"""The recipes of rtezoo: NAME.yaml is a model's default, paper/NAME.yaml its published setting."""

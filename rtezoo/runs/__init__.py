"""A trained model: its folder, its SavedModel, and predicting with it."""

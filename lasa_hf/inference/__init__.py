"""Loading a trained model, and predicting, evaluating and exporting with it."""

"""What predicting needs whichever library runs the model. None of this loads torch or Transformers."""

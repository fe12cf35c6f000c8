"""`lasa serve`: a model behind HTTP, on FastAPI and uvicorn."""

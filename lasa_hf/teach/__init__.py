"""Teachers. Each turns texts into rows that name it as their `source`, in front of the one `fit`."""

"""Models of your own: the parts that they are built from, and `infer`."""

pbd_module(spread pbd_cluster pbd_expr pbd_vector)

pbd_module(apply pbd_expr)
pbd_kernels(apply f64)

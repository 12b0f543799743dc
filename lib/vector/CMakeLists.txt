pbd_module(vector pbd_array)
pbd_kernels(vector f64)

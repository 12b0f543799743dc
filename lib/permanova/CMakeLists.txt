pbd_layer(permanova . pbd_array System::RANDOM123)
pbd_kernels(permanova f64)

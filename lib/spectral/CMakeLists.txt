pbd_layer(spectral . pbd_array System::LAPACK)
pbd_kernels(spectral f64)

pbd_layer(array . pbd_base pbd_simd System::XXHASH)
pbd_kernels(array i64 i32)

# Special functions and probability distributions, of one number at a time.
pbd_layer(statistics . pbd_base m)
target_link_libraries(pbd_statistics PRIVATE System::BOOST)
# Loading the whole C++ library would take longer than a small job does.
target_link_options(pbd_statistics INTERFACE -static-libstdc++ -static-libgcc)

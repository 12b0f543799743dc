# What formats stand on: files and compression, numbers and cells in text, and their contract.
pbd_layer(formats_bytes bytes pbd_base System::ISAL System::LIBZIP)
# Where GNU libiconv is installed, as by conda, its header takes the place of the C library's.
find_library(ICONV_LIBRARY iconv)
if(ICONV_LIBRARY)
  target_link_libraries(pbd_formats_bytes PUBLIC ${ICONV_LIBRARY})
endif()
pbd_layer(formats_text text pbd_formats_bytes pbd_array)
pbd_layer(formats_api api pbd_formats_text pbd_vector)
# The families of formats.
pbd_layer(formats_numpy numpy pbd_formats_api)
pbd_layer(formats_table table pbd_formats_api System::XXHASH)
pbd_layer(formats_sparse sparse pbd_formats_table)
pbd_layer(formats_distances distances pbd_formats_table)
add_subdirectory(hdf5)
# The table of formats, the reader and the writer.
pbd_layer(formats . pbd_formats_hdf5 pbd_formats_distances pbd_formats_numpy pbd_formats_sparse)

# Cells pass through memory, where a load of two pointers at once must wait for both their stores.
set_property(TARGET pbd_formats_bytes pbd_formats_text pbd_formats_api pbd_formats_numpy
                    pbd_formats_table pbd_formats_sparse pbd_formats
             APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
pbd_kernels(formats_text f64)
# Loading the whole C++ library would take longer than a small job does.
target_link_options(pbd_formats_text INTERFACE -static-libstdc++ -static-libgcc)
set_target_properties(pbd_formats_text PROPERTIES CXX_EXTENSIONS OFF)

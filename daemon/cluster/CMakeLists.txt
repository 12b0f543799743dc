pbd_schema(orders daemon/store)
target_link_libraries(pbd_orders PUBLIC pbd_stored)
pbd_layer(cluster . pbd_orders pbd_array pbd_simd pbd_host pbd_predict)
target_link_libraries(pbd_cluster PRIVATE System::MPI)

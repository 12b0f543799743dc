pbd_schema(stored)
target_link_libraries(pbd_stored PUBLIC pbd_messages)
pbd_layer(store . pbd_stored pbd_proto System::SQLITE System::XXHASH)

set(PBD_INCLUDE_ROOT ${PROJECT_SOURCE_DIR})
pbd_schema(messages)
pbd_layer(proto . pbd_messages pbd_array System::NNG)

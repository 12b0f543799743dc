pbd_layer(json . pbd_base System::CJSON)

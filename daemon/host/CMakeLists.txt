pbd_module(host pbd_proto pbd_json)

pbd_module(json pbd_base PkgConfig::CJSON)

pbd_layer(base . pbd_public m ${CMAKE_DL_LIBS})

pbd_layer(base . pbd_public m rt pthread ${CMAKE_DL_LIBS})

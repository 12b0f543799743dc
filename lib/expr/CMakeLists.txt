# The stages of a program, each a layer: text is parsed, compiled to a graph of operators, sheared,
# planned as steps, and run.
pbd_layer(expr_parse parse pbd_base)
pbd_layer(expr_operators operators pbd_array pbd_simd pbd_statistics System::SLEEF System::RANDOM123 ${CMAKE_DL_LIBS})
pbd_kernels(expr_operators f64 f32 i64 i32)
pbd_layer(expr_graph graph pbd_expr_parse pbd_expr_operators)
pbd_layer(expr_compile compile pbd_expr_graph)
pbd_layer(expr_shear shear pbd_expr_graph)
pbd_layer(expr_plan plan pbd_expr_graph)
pbd_layer(expr_run run pbd_expr_plan)
pbd_layer(expr . pbd_expr_compile pbd_expr_shear pbd_expr_run)

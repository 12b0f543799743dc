# What jobs share: their contract with the daemon, comparing points, all distances, neighbours,
# running programs, and using files.
pbd_layer(job_api api pbd_cluster pbd_host pbd_vector)
pbd_layer(job_metric metric pbd_job_api pbd_sparse pbd_dist)
pbd_layer(job_dist dist pbd_job_metric)
add_subdirectory(neighbours)
pbd_layer(job_program program pbd_job_api pbd_sparse pbd_distributed pbd_apply)
pbd_layer(job_files files pbd_job_api pbd_formats)

# Every other folder is a family of jobs, which may use those and lib/, but no other family. One
# that has layers of its own declares them in a CMakeLists.txt, with pbd_job_FOLDER on top.
set(PBD_FOR_JOBS pbd_job_dist pbd_job_neighbours pbd_job_program pbd_algebra pbd_job_files)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder ${folders})
  if(TARGET pbd_job_${folder})
    # It is shared, and so declared above.
  elseif(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    pbd_layer(job_${folder} ${folder} ${PBD_FOR_JOBS})
  endif()
  if(TARGET pbd_job_${folder})
    list(APPEND families pbd_job_${folder})
  endif()
endforeach()

pbd_layer(jobs . pbd_job_api)
target_link_libraries(pbd_jobs PRIVATE ${families})

# taper-mpi, the only program that links MPI.

find_package(MPI REQUIRED COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(taper_mpi ${sources})
target_compile_definitions(taper_mpi PRIVATE OMPI_SKIP_MPICXX)
target_compile_options(taper_mpi PRIVATE -Os)
# Operator libraries call into the executable.
set_target_properties(taper_mpi PROPERTIES ENABLE_EXPORTS ON OUTPUT_NAME taper-mpi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(taper_mpi PRIVATE taper_commands taper_quick_load MPI::MPI_C)

set(MPI_CXX_SKIP_MPICXX ON)
keyrail_backend_needs("MPI 3 COMPONENTS CXX" Threads)

keyrail_add_plugin(mpi collectives.cpp courier.cpp plugin.cpp)
target_link_libraries(keyrail_mpi PRIVATE MPI::MPI_CXX Threads::Threads)

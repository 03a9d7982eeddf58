set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

keyrail_add_plugin(mpi collectives.cpp courier.cpp plugin.cpp)
target_link_libraries(keyrail_mpi PRIVATE MPI::MPI_CXX Threads::Threads)

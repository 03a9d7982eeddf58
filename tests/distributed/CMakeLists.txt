find_package(MPI REQUIRED COMPONENTS CXX)

keyrail_add_test_program(ranks collectives_test.cpp data_parallel_test.cpp leaving_test.cpp)
target_link_libraries(ranks_test PRIVATE keyrail_test_support)
add_dependencies(ranks_test keyrail_mpi keyrail_reference)

# add_job(NAME RANKS FILTER [properties...]) runs those tests on every rank, over loopback only.
function(add_job name ranks filter)
  add_test(NAME Distributed.${name} COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks}
    --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,tcp
    --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca plm_rsh_agent false
    $<TARGET_FILE:ranks_test> --gtest_brief=1 --gtest_also_run_disabled_tests --gtest_filter=${filter})
  # Open MPI leaks from parts that it unloads, which LeakSanitizer then cannot name.
  set_tests_properties(Distributed.${name} PROPERTIES
    TIMEOUT 120 ENVIRONMENT "KEYRAIL_THREADS=1;LSAN_OPTIONS=detect_leaks=0" ${ARGN})
endfunction()

add_test(NAME Distributed.WithoutALauncher COMMAND ranks_test)
add_job(TwoRanks 2 -*DISABLED*)
add_job(FourRanks 4 -*DISABLED*)
add_job(AKilledRankEndsTheJob 2 *Killed* PASS_REGULAR_EXPRESSION "signal 9")
add_job(AFailedRankEndsTheJob 2 *Failing* PASS_REGULAR_EXPRESSION "Exit code: +3")
add_job(ARankThatEndsEarlyIsReported 2 *EndsEarly*)

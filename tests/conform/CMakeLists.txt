foreach(backend cpu reference)
  add_test(NAME conform.${backend} COMMAND keyrail_cli conform ${backend} --strict --quick)
endforeach()
add_test(NAME conform.cpu.pitfalls COMMAND keyrail_cli conform cpu --strict --filter "pitfall.*")

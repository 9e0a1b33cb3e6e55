add_executable(bench_sandbox main.c)
target_link_libraries(bench_sandbox PRIVATE rasterd_worker)
add_dependencies(bench_sandbox rasterd-worker)

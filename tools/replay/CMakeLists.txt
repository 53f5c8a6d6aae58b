kedahttp_library(replay PUBLIC kedahttp::scaling PRIVATE absl::time)
kedahttp_program(bench-replay kedahttp::replay)

kedahttp_library(scaler_remote
  PUBLIC kedahttp::scaling kedahttp::watch
  PRIVATE absl::strings kedahttp::proto pugixml::pugixml yaml-cpp::yaml-cpp)

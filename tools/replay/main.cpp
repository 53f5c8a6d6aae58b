#include <cstdio>

#include "replay/order.h"

int main(int argc, char** argv) {
  absl::StatusOr<kedahttp::Json> json =
      argc == 2 ? kedahttp::Json::Parse(argv[1])
                : kedahttp::Invalid("usage: bench-replay JSON. tools/bench runs it.");
  if (json.ok()) json = kedahttp::replay::Replay(*json);
  if (!json.ok()) {
    std::fprintf(stderr, "%s\n", std::string(kedahttp::Message(json.status())).c_str());
    return 1;
  }
  std::puts(json->Dump().c_str());
  return 0;
}

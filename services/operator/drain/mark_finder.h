// Finds the Deployments on whose pods an earlier leader left its marks, in one paged list of pods.
// A failure ends the search: a Deployment's next scale-in takes its marks back too.
#pragma once

#include <functional>
#include <string>

#include "kedahttp/kube/client.h"

namespace kedahttp::controller {

class MarkFinder {
 public:
  using OnFound = std::function<void(const std::string& ns, const std::string& deployment)>;

  /// Begins at once. An empty `in_namespace` is all.
  MarkFinder(const kube::Client& client, const std::string& in_namespace, OnFound on_found);

 private:
  void ListFrom(const std::string& token);

  const kube::Client& client_;
  const std::string path_;
  OnFound on_found_;
  net::Call call_;
};

}  // namespace kedahttp::controller

// Reading a Pod's spec as the kubelet does. No I/O.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kedahttp/base/json.h"
#include "kedahttp/base/status.h"
#include "localnode/context.h"

namespace kedahttp::localnode {

using Variables = std::map<std::string, std::string, std::less<>>;
/// Contents by relative path.
using Files = std::map<std::string, std::string>;

/// A Pod with what the node has given it.
struct PodFacts {
  Json object;
  std::string address;
  std::string node_address;
};

/// Names the first feature of the Pod that localnode lacks.
absl::Status CheckSupported(const Json& pod);

/// Of a ConfigMap or a Secret.
Sources::Data DecodeData(const Json& object);

/// Replaces $(NAME) if NAME is known, and $$ by $.
std::string ExpandVariables(std::string_view text, const Variables& variables);

/// `defaults` with the container's `envFrom` and `env` over them.
absl::StatusOr<Variables> EnvironmentOf(const PodFacts& pod, const Json& container,
                                        const Sources& sources, Variables defaults);

/// `command`, or else the image's last path part without its tag; then `args`.
std::vector<std::string> CommandOf(const Json& container, const Variables& variables);

/// The files of a configMap, secret, downwardAPI or projected volume. `tokens` has the content of
/// each serviceAccountToken, by the Dump() of that source.
absl::StatusOr<Files> FilesOf(const PodFacts& pod, const Json& volume, const Sources& sources,
                              const Variables& tokens);

}  // namespace kedahttp::localnode

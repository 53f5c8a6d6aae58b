#include "localnode/pod_spec.h"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/escaping.h>

namespace kedahttp::localnode {
namespace {

constexpr std::array kVolumeKinds = {"configMap", "downwardAPI", "emptyDir",
                                     "hostPath",  "projected",   "secret"};

std::string TextOf(const Json& value) { return std::string(value.StringOr("")); }

bool IsOptional(const Json& reference) { return reference["optional"].AsBool().value_or(false); }

/// Null if the object is missing and `reference` allows that.
absl::StatusOr<const Sources::Data*> FindData(const PodFacts& pod, const Sources& sources,
                                              bool secret, const Json& reference) {
  const std::string_view name = reference["name"].StringOr(reference["secretName"].StringOr(""));
  const auto& objects = secret ? sources.secrets : sources.config_maps;
  const auto found =
      objects.find(fmt::format("{}/{}", pod.object["metadata"]["namespace"].StringOr(""), name));
  if (found != objects.end()) return &found->second;
  if (IsOptional(reference)) return nullptr;
  return Unavailable("{} {} not found", secret ? "Secret" : "ConfigMap", Quote(name));
}

/// Null if the key is missing and `reference` allows that.
absl::StatusOr<const std::string*> FindKey(const Sources::Data* data, const Json& key,
                                           const Json& reference) {
  if (data == nullptr) return nullptr;
  if (const auto found = data->find(key.StringOr("")); found != data->end()) return &found->second;
  if (IsOptional(reference)) return nullptr;
  return Unavailable("key {} not found", Quote(key.StringOr("")));
}

absl::StatusOr<std::string> DownwardValue(const PodFacts& pod, const Json& source) {
  const std::string_view path = source["fieldRef"]["fieldPath"].StringOr("");
  if (path.empty()) return Invalid("localnode does not support resourceFieldRef");
  if (path.starts_with("status.podIP")) return pod.address;
  if (path.starts_with("status.hostIP")) return pod.node_address;

  const size_t subscript = path.find("['");
  const Json* value = &pod.object;
  for (const std::string_view step : Split(path.substr(0, subscript), '.')) value = &(*value)[step];
  if (subscript != std::string_view::npos) {
    return TextOf((*value)[path.substr(subscript + 2, path.size() - subscript - 4)]);
  }
  if (!value->IsObject()) return TextOf(*value);
  std::vector<std::string> lines;
  for (const auto& [key, text] : value->Members()) lines.push_back(key + "=" + text.Dump());
  std::sort(lines.begin(), lines.end());
  return Join(lines, "\n");
}

absl::Status AddVariable(const PodFacts& pod, const Json& entry, const Sources& sources,
                         Variables& variables) {
  const std::string name = TextOf(entry["name"]);
  const Json& from = entry["valueFrom"];
  const bool secret = from["secretKeyRef"].IsObject();
  if (const Json& reference = from[secret ? "secretKeyRef" : "configMapKeyRef"];
      reference.IsObject()) {
    KEDAHTTP_ASSIGN_OR_RETURN(const auto* data, FindData(pod, sources, secret, reference));
    KEDAHTTP_ASSIGN_OR_RETURN(const auto* value, FindKey(data, reference["key"], reference));
    if (value != nullptr) variables[name] = *value;
  } else if (from.IsObject()) {
    KEDAHTTP_ASSIGN_OR_RETURN(variables[name], DownwardValue(pod, from));
  } else {
    variables[name] = ExpandVariables(entry["value"].StringOr(""), variables);
  }
  return absl::OkStatus();
}

absl::Status AddFiles(const PodFacts& pod, const Json& source, const Sources& sources,
                      Files& files) {
  for (const Json& item : source["downwardAPI"]["items"].Items()) {
    KEDAHTTP_ASSIGN_OR_RETURN(files[TextOf(item["path"])], DownwardValue(pod, item));
  }
  const bool secret = source["secret"].IsObject();
  const Json& reference = source[secret ? "secret" : "configMap"];
  if (!reference.IsObject()) return absl::OkStatus();
  KEDAHTTP_ASSIGN_OR_RETURN(const auto* data, FindData(pod, sources, secret, reference));
  if (data != nullptr && reference["items"].Items().empty()) {
    files.insert(data->begin(), data->end());
  }
  for (const Json& item : reference["items"].Items()) {
    KEDAHTTP_ASSIGN_OR_RETURN(const auto* value, FindKey(data, item["key"], reference));
    if (value != nullptr) files[TextOf(item["path"])] = *value;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSupported(const Json& pod) {
  const auto lacking = [](std::string_view what) {
    return Invalid("localnode does not support {}", what);
  };
  const Json& spec = pod["spec"];
  if (!spec["initContainers"].Items().empty()) return lacking("initContainers");
  if (spec["hostNetwork"].AsBool().value_or(false)) return lacking("hostNetwork");
  for (const Json& container : spec["containers"].Items()) {
    if (!container["lifecycle"].Members().empty()) return lacking("lifecycle hooks");
  }
  for (const Json& volume : spec["volumes"].Items()) {
    if (std::none_of(kVolumeKinds.begin(), kVolumeKinds.end(),
                     [&](const char* kind) { return volume[kind].IsObject(); })) {
      return lacking("the kind of volume " + Quote(volume["name"].StringOr("")));
    }
  }
  return absl::OkStatus();
}

Sources::Data DecodeData(const Json& object) {
  const bool secret = object["kind"].StringOr("") == "Secret";
  Sources::Data data;
  for (const auto& [key, value] : object[secret ? "data" : "binaryData"].Members()) {
    absl::Base64Unescape(TextOf(value), &data[key]);
  }
  if (secret) return data;
  for (const auto& [key, value] : object["data"].Members()) data[key] = TextOf(value);
  return data;
}

std::string ExpandVariables(std::string_view text, const Variables& variables) {
  std::string out;
  while (!text.empty()) {
    const size_t close = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (close != std::string_view::npos) {
      const auto found = variables.find(text.substr(2, close - 2));
      out += found == variables.end() ? text.substr(0, close + 1) : found->second;
      text.remove_prefix(close + 1);
    } else {
      out += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
    }
  }
  return out;
}

absl::StatusOr<Variables> EnvironmentOf(const PodFacts& pod, const Json& container,
                                        const Sources& sources, Variables defaults) {
  for (const Json& from : container["envFrom"].Items()) {
    const bool secret = from["secretRef"].IsObject();
    const Json& reference = from[secret ? "secretRef" : "configMapRef"];
    KEDAHTTP_ASSIGN_OR_RETURN(const auto* data, FindData(pod, sources, secret, reference));
    if (data == nullptr) continue;
    for (const auto& [key, value] : *data) defaults[TextOf(from["prefix"]) + key] = value;
  }
  for (const Json& entry : container["env"].Items()) {
    KEDAHTTP_RETURN_IF_ERROR(AddVariable(pod, entry, sources, defaults));
  }
  return defaults;
}

std::vector<std::string> CommandOf(const Json& container, const Variables& variables) {
  std::vector<std::string> command;
  if (container["command"].Items().empty()) {
    const std::string_view last = Split(container["image"].StringOr(""), '/').back();
    const std::string_view name = last.substr(0, last.find_first_of(":@"));
    command.emplace_back(name == "python" ? "python3" : name);
  }
  for (const char* field : {"command", "args"}) {
    for (const Json& word : container[field].Items()) {
      command.push_back(ExpandVariables(word.StringOr(""), variables));
    }
  }
  return command;
}

absl::StatusOr<Files> FilesOf(const PodFacts& pod, const Json& volume, const Sources& sources,
                              const Variables& tokens) {
  Files files;
  KEDAHTTP_RETURN_IF_ERROR(AddFiles(pod, volume, sources, files));
  for (const Json& source : volume["projected"]["sources"].Items()) {
    KEDAHTTP_RETURN_IF_ERROR(AddFiles(pod, source, sources, files));
    if (const Json& wanted = source["serviceAccountToken"]; wanted.IsObject()) {
      const auto token = tokens.find(wanted.Dump());
      if (token == tokens.end()) return Unavailable("no ServiceAccount token yet");
      files[TextOf(wanted["path"])] = token->second;
    }
  }
  return files;
}

}  // namespace kedahttp::localnode

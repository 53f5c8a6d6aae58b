#include "kedahttp/kube/config.h"

#include <map>
#include <optional>
#include <string>

#include "kedahttp/kube/test_rig.h"
#include "kedahttp/testing/catch.h"
#include "kedahttp/testing/certificate.h"
#include "kedahttp/testing/temporary_folder.h"

namespace kedahttp::kube {
namespace {

std::string KubeconfigWith(const std::string& cluster, const std::string& user) {
  return "current-context: here\n"
         "contexts: [{name: here, context: {cluster: c, user: u, namespace: shop}}]\n"
         "clusters: [{name: c, cluster: {" +
         cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n";
}

TEST_CASE("a kubeconfig from Windows loads, with paths relative to it") {
  const testing::TemporaryFolder folder;
  const auto pair = testing::SelfSigned("DNS:api");
  folder.Write("a/ca.crt", pair.certificate);
  folder.Write("a/keys/me.key", pair.key);
  std::string text = "\xEF\xBB\xBF";
  for (const char c :
       KubeconfigWith("server: 'https://api:6443/k8s', certificate-authority: ca.crt, "
                      "tls-server-name: other, proxy-url: 'http://proxy:3128'",
                      "client-certificate: ca.crt, client-key: keys/me.key, token: 0123")) {
    text += c == '\n' ? "\r\n" : std::string(1, c);
  }

  const auto config = LoadConfig(folder.Write("a/config", text));
  REQUIRE(Message(config.status()).empty());
  CHECK(config->server.server.ToString() == "api:6443");
  CHECK(config->server.target == "/k8s");
  CHECK(config->tls ==
        net::TlsOptions{pair.certificate, pair.certificate, pair.key, false, "other"});
  CHECK(config->proxy == net::HostPort{"proxy", 3128});
  CHECK(config->token == "0123");
  CHECK(config->default_namespace == "shop");
}

TEST_CASE("in a list of kubeconfigs the first definition of a name wins whole") {
  const testing::TemporaryFolder folder;
  const std::string first = folder.Write(
      "one/config",
      "users: [{name: u, user: {exec: {apiVersion: v, command: bin/login, args: [a, 1], "
      "env: [{name: K, value: V}], provideClusterInfo: true}}}]");
  const std::string second = folder.Write("two", KubeconfigWith("server: 'http://b'", "token: t"));

  const auto config = LoadConfig(folder.path() + "/missing::" + first + ":" + second);
  REQUIRE(Message(config.status()).empty());
  CHECK(config->token.empty());
  REQUIRE(config->exec);
  CHECK(config->exec->command == folder.path() + "/one/bin/login");
  CHECK(config->exec->arguments == std::vector<std::string>{"a", "1"});
  CHECK(config->exec->environment.at(0).second == "V");
  CHECK(config->exec->cluster.Dump() == R"({"server":"http://b"})");
}

TEST_CASE("a bad kubeconfig is refused with its path and the cause") {
  struct Row {
    std::string text, cause;
  };
  const std::string server = "server: 'https://a'";
  const Row row = GENERATE_COPY(values<Row>({
      {"", "current-context"},
      {"just words", "not a YAML mapping"},
      {"a: b\nc: [", "line 2"},
      {"a:\n\t- b: c\n\t  d: e", "tabs"},
      {"```yaml\na: b\n```", "code fence"},
      {"a:\u00a0b\nc:\u00a0d\ne: f", "no-break spaces"},
      {"a: b\rcurrent-context: gone", "no context \"gone\""},
      {"a: &a [*a]", "nested too deeply"},
      {"current-context: gone", "no context \"gone\""},
      {KubeconfigWith("", ""), "server"},
      {KubeconfigWith(server + ", certificate-authority: gone.crt", ""), "gone.crt"},
      {KubeconfigWith(server + ", certificate-authority-data: '!'", ""), "not base64"},
      {KubeconfigWith(server + ", certificate-authority-data: dGV4dA==", ""), "no PEM certificate"},
      {KubeconfigWith(server + ", proxy-url: 'socks5://p:1'", ""), "proxy-url"},
      {KubeconfigWith(server, "auth-provider: {name: gcp}"), "auth-provider"},
      {KubeconfigWith(server, "as: admin"), "as is not supported"},
      {KubeconfigWith(server, "tokenFile: gone"), "tokenFile"},
      {KubeconfigWith(server, "client-key-data: dGV4dA=="), "must come together"},
      {KubeconfigWith(server, "exec: {apiVersion: v}"), "exec.command"},
  }));
  CAPTURE(row.text);
  const testing::TemporaryFolder folder;
  const std::string path = folder.Write("config", row.text);
  const absl::Status status = LoadConfig(path).status();
  CHECK(Mentions(status, row.cause));
  CHECK(Mentions(status, path));
}

TEST_CASE("a named kubeconfig comes first, then the pod's account, then the home folder") {
  const testing::TemporaryFolder folder;
  std::map<std::string, std::string> variables = {{"HOME", folder.path()}};
  const auto load = [&](const std::string& kubeconfig) {
    const auto environment = [&](const std::string& name) {
      return variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
    };
    return LoadConfig(kubeconfig, environment, folder.path() + "/account");
  };
  CHECK(Mentions(load("").status(), "--kubeconfig"));

  variables["KUBERNETES_SERVICE_HOST"] = "fd00::1";
  variables["KUBERNETES_SERVICE_PORT"] = "443";
  CHECK(Mentions(load("").status(), "account/token"));

  const std::string home =
      folder.Write(".kube/config", KubeconfigWith("server: 'http://home'", ""));
  CHECK(load("")->server.server.host == "home");

  folder.Write("account/token", "t");
  folder.Write("account/ca.crt", "roots");
  folder.Write("account/namespace", "keda\n");
  CHECK(load("")->server.server.ToString() == "[fd00::1]:443");
  CHECK(load("")->default_namespace == "keda");
  CHECK(load(home)->server.server.host == "home");
  CHECK(Mentions(load(home + ".typo").status(), "config.typo: no such file"));
}

}  // namespace
}  // namespace kedahttp::kube

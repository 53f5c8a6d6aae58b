// The handshake that a WebSocket needs over HTTP/1.1, and that HTTP/2 clients leave out.
#pragma once

#include <string>
#include <string_view>

namespace kedahttp::codec {

std::string NewWebSocketKey();
/// The Sec-WebSocket-Accept that answers `key`.
std::string WebSocketAccept(std::string_view key);

}  // namespace kedahttp::codec

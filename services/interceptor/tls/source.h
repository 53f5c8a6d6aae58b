// Sessions on OpenSSL, for clients and to backends.
#pragma once

#include <memory>

#include "interceptor/io/tls_session.h"
#include "interceptor/tls/profile.h"
#include "interceptor/tls/store.h"

namespace kedahttp::tls {

using Source = std::shared_ptr<const io::TlsSource>;

/// From what `store` holds now. Each source has a ticket key of its own.
absl::StatusOr<Source> MakeSource(const Profile& profile, const Store& store);

}  // namespace kedahttp::tls

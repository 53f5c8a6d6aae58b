kedahttp_library(routing PUBLIC kedahttp::api)

/* A stream as an entry of the index. Private to the stream layer. */
#pragma once

#include "stream/pool.h"

/* Takes in what the index has of the stream, the first time. Called without the lock. */
[[nodiscard]] int stream_load(struct stream *stream, struct error *err);

#include "format/formats.h"

#include "source/framing.h"

const struct format *const formats[] = {&format_otf2,   &format_otf,  &format_hpctoolkit, &format_clog2,
                                        &format_chrome, &format_nsys, &format_generic,    nullptr};

const struct framing *formats_framing_of(const char *name)
{
    static const struct framing unknown;
    for (size_t i = 0; formats[i] != nullptr; i++) {
        const struct framing *framing = formats[i]->framing_of != nullptr ? formats[i]->framing_of(name) : nullptr;
        if (framing != nullptr)
            return framing;
    }
    return &unknown;
}

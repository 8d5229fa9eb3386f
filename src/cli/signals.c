#include "cli/cli.h"

#include <signal.h>
#include <sys/signalfd.h>

int signals_watch(const int *numbers)
{
    sigset_t watched;
    sigemptyset(&watched);
    for (struct sigaction before; *numbers != 0; numbers++)
        if (sigaction(*numbers, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaddset(&watched, *numbers);
    int fd = signalfd(-1, &watched, SFD_CLOEXEC);
    if (fd >= 0)
        pthread_sigmask(SIG_BLOCK, &watched, nullptr);
    return fd;
}

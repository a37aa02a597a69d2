#include "serve/system/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/bytes.h"

enum { PROGRESS_DESCRIPTOR = 3, SPARE_DESCRIPTOR = 10, CANNOT_RUN = 127, USUAL_DESCRIPTORS = 1024 };

/* `progress` is a copy of the request's, out of the way of the standard descriptors. */
static bool redirect_descriptors(const struct child_request *request, int progress)
{
    if (dup2(request->output, STDOUT_FILENO) < 0 || dup2(request->output, STDERR_FILENO) < 0)
        return false;
    int nothing = open("/dev/null", O_RDONLY);
    if (dup2(nothing, STDIN_FILENO) < 0)
        return false;
    return request->progress < 0 || dup2(progress, PROGRESS_DESCRIPTOR) >= 0;
}

/* Runs in the child, after fork. Other threads may have held any lock then, so it makes only system calls. */
static _Noreturn void exec_child(const struct child_request *request, char **environment, pid_t parent)
{
    static const char complaint[] = "error: the program cannot be started\n";
    sigset_t none;
    sigemptyset(&none);
    (void)setpgid(0, 0);
    (void)signal(SIGPIPE, SIG_DFL);
    (void)signal(SIGXFSZ, SIG_DFL);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    int progress = request->progress < 0 ? -1 : fcntl(request->progress, F_DUPFD, SPARE_DESCRIPTOR);
    bool ready = prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent;
    if (ready)
        ready = redirect_descriptors(request, progress);
    for (int descriptor = PROGRESS_DESCRIPTOR + (request->progress >= 0); descriptor < USUAL_DESCRIPTORS; descriptor++)
        (void)close(descriptor);
    if (ready)
        (void)execve(request->program, (char *const *)request->arguments, environment);
    (void)!write(STDERR_FILENO, complaint, sizeof complaint - 1);
    _exit(CANNOT_RUN);
}

pid_t child_start(const struct child_request *request, struct err *err)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = (char **)calloc(count + 2, sizeof *environment);
    if (!environment) {
        (void)err_no_memory(err);
        return -1;
    }
    /* The added variable goes first, since getenv finds the first one of a name. */
    environment[0] = (char *)request->variable;
    memcpy(environment + (request->variable != NULL), environ, count * sizeof *environment);
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        exec_child(request, environment, parent);
    if (child < 0)
        err_record_errno(err, errno, "starting a process");
    else
        (void)setpgid(child, child);
    free((void *)environment);
    return child;
}

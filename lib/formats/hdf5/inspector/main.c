/* hdf5-inspector MODULE START SIZE BUDGET LABELS [MEMBER]: inspects the HDF5 file on its standard
 * input, and writes the report to its standard output. Whatever a damaged file makes libhdf5 do,
 * whether it crashes, loops or allocates without end, happens to this process alone. */
#include "base/arithmetic.h"
#include "formats/hdf5/api/module.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void limit_resources(int64_t budget)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifdef __SANITIZE_ADDRESS__
    (void)budget; /* the sanitizer reserves terabytes */
#else
    rlim_t bytes = (rlim_t)pbd_plus(budget ? budget : sysconf(_SC_PHYS_PAGES) * getpagesize(),
                                    256 * (int64_t)PBD_MIB);
    setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes});
#endif
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;
    pbd_hdf5_request request = {.file = PBD_HDF5_FILE_FD,
                                .report = PBD_HDF5_REPORT_FD,
                                .start = strtoll(argv[2], NULL, 10),
                                .size = strtoll(argv[3], NULL, 10),
                                .budget = strtoll(argv[4], NULL, 10),
                                .wants_labels = *argv[5] == '1',
                                .member = argv[6]};
    limit_resources(request.budget);
    void *loaded = dlopen(argv[1], RTLD_LAZY);
    const pbd_hdf5_module *module = loaded ? dlsym(loaded, "pbd_module_hdf5") : NULL;
    if (module) {
        module->inspect(&request);
    } else {
        static pbd_hdf5_report report = {.is_complete = true, .error.code = PBD_SYSTEM};
        snprintf(report.error.message, sizeof report.error.message,
                 "cannot load pbd's hdf5 module: %s", dlerror());
        (void)!write(request.report, &report, sizeof report);
    }
    _exit(0); /* libhdf5 need not close anything */
}

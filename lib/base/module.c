/* Programs lie in bin/ and libraries in lib/, so both find the modules at ../lib/pbd. */
#include "base/module.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The file that holds this code. The dynamic loader has no name for the program itself. */
static void find_self(char path[PATH_MAX])
{
    static const char anchor;
    struct link_map *object = NULL;
    dladdr1(&anchor, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
    memset(path, 0, PATH_MAX);
    if (object && *object->l_name)
        snprintf(path, PATH_MAX, "%s", object->l_name);
    else
        (void)!readlink("/proc/self/exe", path, PATH_MAX - 1);
}

/* After an upgrade, a process that still runs would load code that does not fit its own. */
static bool check_release(const char *stamp, pbd_error *err)
{
    char installed[32] = PBD_VERSION;
    FILE *file = fopen(stamp, "re");
    if (file) {
        (void)!fscanf(file, "%31s", installed);
        fclose(file);
    }
    return strcmp(installed, PBD_VERSION) == 0 ||
           pbd_fail(err, PBD_SYSTEM,
                    "pbd %s was installed over the pbd %s that is running: run \"pbdctl stop\" and "
                    "then \"pbdctl start\", and restart programs that use pbd",
                    installed, PBD_VERSION);
}

bool pbd_module_path(const char *file, char path[PATH_MAX], pbd_error *err)
{
    find_self(path);
    char *name = strrchr(path, '/');
    if (!name)
        return pbd_fail(err, PBD_SYSTEM, "cannot find where pbd is installed: is /proc mounted?");
    size_t room = (size_t)(path + PATH_MAX - name);
    snprintf(name, room, "/../lib/pbd/VERSION");
    if (!check_release(path, err))
        return false;
    snprintf(name, room, "/../lib/pbd/%s", file);
    return access(path, R_OK) == 0 ||
           pbd_fail(err, PBD_SYSTEM, "pbd is not installed whole: %s: %m", path);
}

const void *pbd_module_load(const char *name, pbd_error *err)
{
    char file[64], symbol[64], path[PATH_MAX];
    snprintf(file, sizeof file, "%s.so", name);
    snprintf(symbol, sizeof symbol, "pbd_module_%s", name);
    if (!pbd_module_path(file, path, err))
        return NULL;
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const void *table = module ? dlsym(module, symbol) : NULL;
    if (!table)
        pbd_error_set(err, PBD_SYSTEM, "cannot load pbd's %s module: %s", name, dlerror());
    return table;
}

# What a world needs of an image, whatever the pack.
ARG BASE
FROM $BASE
USER 0
# Here the step is cached. At the end, some engines would walk the whole image for it in every build.
LABEL orchestrate.built=true

# The root is read-only later, so bytecode that is missing now would be compiled in every episode.
RUN python3 -c "import sys; assert sys.version_info >= (3, 9), 'the base image needs Python 3.9 or later'" \
    && python3 -c "import compileall, re, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), rx=re.compile('/(tests?|idlelib|lib2to3|site-packages)/'), quiet=2)" \
    && echo 'agent:x:10001:10001::/tmp:/bin/bash' >>/etc/passwd && echo 'agent:x:10001:' >>/etc/group

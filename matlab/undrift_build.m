function undrift_build(installed)
%UNDRIFT_BUILD  Compiles undrift for this MATLAB or Octave.
%   It needs CMake 3.21 and a C++20 compiler, and takes a minute or two.
%
%   UNDRIFT_BUILD(PREFIX) uses the static library that is installed under PREFIX, in
%   place of compiling one.
%
%   See also UNDRIFT_ESTIMATE, UNDRIFT_APPLY.

here = fileparts(mfilename('fullpath'));
work = tempname();
configure = {'-S', here, '-B', work, '-DCMAKE_BUILD_TYPE=Release'};
if exist('OCTAVE_VERSION', 'builtin')
    confirm_recursive_rmdir(false, 'local');
    configure{end + 1} = ['-DOCTAVE_HOME=' OCTAVE_HOME()];
else
    configure{end + 1} = ['-DMatlab_ROOT_DIR=' matlabroot()];
end
if nargin > 0
    configure{end + 1} = ['-DUNDRIFT_INSTALLED=' char(installed)];
end
cmake(configure);
cmake({'--build', work, '--config', 'Release', '--parallel', num2str(cores())});
cmake({'--install', work, '--config', 'Release', '--prefix', here});
rmdir(work, 's');
rehash();
end

function count = cores()
if exist('OCTAVE_VERSION', 'builtin')
    count = nproc();
else
    count = maxNumCompThreads();
end
end

function cmake(words)
if ispc()
    command = ['cmake' sprintf(' "%s"', words{:})];
else
    % MATLAB puts its own, older libraries on this path, and they break the compiler.
    quoted = strrep(words, '''', '''\''''');
    command = ['env -u LD_LIBRARY_PATH cmake' sprintf(' ''%s''', quoted{:})];
end
if system(command) ~= 0
    error('undrift:build', 'the build failed; it needs CMake 3.21 on the path and a C++20 compiler');
end
end

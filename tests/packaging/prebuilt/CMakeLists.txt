# Stands for the whole project while a wheel is made, and installs a tree that is built already.
cmake_minimum_required(VERSION 3.22)
project(prebuilt NONE)
install(SCRIPT "${TREE}/cmake_install.cmake")

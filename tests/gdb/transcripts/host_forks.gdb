# program: scenes.cu fork
# prints: child 3\nout 0 0\n
break wild
break scenes.cu:@end
continue
#> main .*scenes\.cu:@end
reverse-next
#> No device code has run before this
continue
#> exited normally

# program: expressions.cu
tbreak expressions.cu:@measure
continue
print shape->sides
#> = 4$
print shape->area()
#> = 9$
print shape->corners()
#> = 4$
set print object on
print *shape
#> \(Square\) .*<Named> = \{tag = 7\}
#> edge = 3
tbreak expressions.cu:@area
continue
print sides + tag
#> = 11$
tbreak expressions.cu:@member_lambda
continue
print edge * factor + extra
#> = 6$
tbreak expressions.cu:@lambda
continue
info locals
#> count = 40
print value * count + calls + kTile
#> = 97$
tbreak expressions.cu:@total
continue
print kSize * sizeof(Item) + sizeof(Sum)
#> = 10$
tbreak expressions.cu:@partial
continue
print kCount + sizeof(Pointee)
#> = 5$
up
print middle.depth
#> = 5$
print kSide
#> = 1$
print kFast
#> = true$
print (Element)kTile / 32
#> = 0\.5$
print sizeof(geo::Vec) + sizeof(Shape)
#> = 24$
